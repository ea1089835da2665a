-- Drives `promptc lsp` from Neovim, with the configuration that the manual shows.
-- Usage, in the starter pack: nvim --clean --headless -l test.lua MANUAL

local manual = table.concat(vim.fn.readfile(arg[1]), "\n")
assert(load(manual:match("```lua\n(.-)```")))()
vim.cmd("filetype on")

local function wait_until(description, is_done)
  assert(vim.wait(30000, is_done, 10), "timeout: " .. description)
end

local function assert_equal(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect(actual) .. " is not " .. vim.inspect(expected))
end

local function wait_for_diagnostics(count)
  wait_until(count .. " diagnostics", function() return #vim.diagnostic.get(0) == count end)
  return vim.diagnostic.get(0)
end

local function send_request(method, line, byte_column)
  vim.api.nvim_win_set_cursor(0, { line, byte_column })
  local params = vim.lsp.util.make_position_params(0, "utf-16")
  return vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 30000)[1].result
end

vim.fn.writefile({ "[inputs.tone]", 'default = "calm"', 'description = "How to speak"' }, "promptc.toml", "a")
vim.fn.writefile({ "Speak in a {{ tone }} tone.\r" }, "components/role.md")
vim.cmd.edit("components/role.md")
wait_until("the server attaches", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)

-- Neovim converts UTF-16 positions to bytes.
vim.api.nvim_buf_set_lines(0, 1, 1, false, { "😀é {{ tnoe }}" })
local diagnostic = wait_for_diagnostics(1)[1]
assert_equal({ diagnostic.code, diagnostic.lnum, diagnostic.col, diagnostic.end_col }, { "template-error", 1, 10, 14 })

vim.api.nvim_win_set_cursor(0, { 2, 10 })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == "Replace with `tone`" end })
wait_for_diagnostics(0)
assert_equal(vim.fn.getline(2), "😀é {{ tone }}")

local labels = vim.tbl_map(function(item) return item.label end, send_request("completion", 2, 11))
assert(vim.list_contains(labels, "tone"), vim.inspect(labels))
assert(send_request("hover", 2, 11).contents.value:find("How to speak"))
assert(send_request("hover", 1, 2).contents.value:find("claude, generic"))
assert_equal(send_request("definition", 2, 11)[1].uri, vim.uri_from_fname(vim.fn.getcwd() .. "/promptc.toml"))

vim.lsp.buf.rename("voice")
wait_until("the input is renamed", function() return vim.fn.getline(1) == "Speak in a {{ voice }} tone." end)

vim.cmd.wall()
vim.cmd.edit("variants/generic.yaml")
wait_until("the server attaches", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
vim.fn.search("search_docs")
vim.lsp.buf.rename("find_pages")
wait_until("the tool's file is renamed", function() return vim.uv.fs_stat("tools/find_pages.yaml") ~= nil end)

vim.cmd.wall()
local check = vim.system({ "promptc", "check" }):wait()
assert(check.code == 0, check.stdout .. check.stderr)
print("Neovim: passed\n")
