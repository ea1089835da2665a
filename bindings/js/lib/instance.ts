// Instantiates the parts of the module. `src/bin/postlink/split.rs` describes how they link.

import { type Native, createGlue } from "./native.js";

/** Instantiates part 0, which requests each later part before its first call into it. */
export function createInstance(getModule: (part: number) => WebAssembly.Module): Native {
  const glue = createGlue();
  const imports = { "./promptc_bg.js": glue, host: { loadPart } };
  const { exports: state } = new WebAssembly.Instance(getModule(0), imports);
  const links = new Proxy({}, { get: (_, slot) => (state.links as WebAssembly.Table).get(Number(slot)) });
  let nextPart = 1;

  function loadPart(part: number): void {
    for (; nextPart <= part; nextPart++) {
      // Instantiation fills the slots of the part, which keep it alive.
      void new WebAssembly.Instance(getModule(nextPart), { ...imports, state, links });
    }
  }

  glue.__wbg_set_wasm(state);
  (state.__wbindgen_start as () => void)();
  return glue;
}
