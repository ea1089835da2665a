// In workerd, the default export of a WebAssembly file is its module. The build puts the file beside the entry point.

declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
