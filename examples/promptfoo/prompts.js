// promptfoo calls these with each test's variables, for each provider.

import { Pack } from "promptc-sdk";

const pack = Pack.open(new URL("../support-bot", import.meta.url));

function buildPrompt(name, { customer, signed_in, transcript }, providerId) {
  // promptfoo adds variables of its own, and the pack refuses an unknown input.
  const inputs = { customer, signed_in, transcript };
  return pack.build(providerId.split(":").at(-1), { prompt: name, inputs });
}

/** The messages are promptfoo's prompt, and the rest of the request body configures the provider. */
function createRequest(name, { vars, provider }) {
  const { model: _, messages, ...config } = buildPrompt(name, vars, provider.id).request({ message: vars.message });
  return { prompt: messages, config };
}

export const buildMain = (context) => createRequest("main", context);
export const buildTicket = (context) => createRequest("ticket", context);

/** An assertion that reads the reply with the parser that the host uses. */
export function callsFindOrder(output, { vars, provider }) {
  const { calls, errors } = buildPrompt("main", vars, provider.id()).parse(output);
  return errors.length === 0 && calls.some((call) => call.name === "find_order");
}
