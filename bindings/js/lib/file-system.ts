// The file system calls of `src/file_system.rs`, for the WebAssembly module in Node.

import type * as NodeFs from "node:fs";

/** Each method throws the reason of a failure as a string. An entry's kind and a listing are JSON text. */
export interface FileSystem {
  resolvePath(path: string): string;
  getKind(path: string): string;
  listDirectory(path: string): string;
  readFile(path: string, maxBytes: number): Uint8Array;
}

function getEntryKind(entry: NodeFs.Stats | NodeFs.Dirent): string {
  if (entry.isSymbolicLink()) return "symlink";
  if (entry.isDirectory()) return "directory";
  return entry.isFile() ? "file" : "other";
}

/** Stores the result of each call, so that a pack that is loaded again does not observe later edits. */
function memoizeByPath<Rest extends unknown[], Result>(read: (path: string, ...rest: Rest) => Result) {
  const results = new Map<string, Result>();
  return (path: string, ...rest: Rest): Result => {
    try {
      if (!results.has(path)) results.set(path, read(path, ...rest));
    } catch (error) {
      throw (error as Error).message;
    }
    return results.get(path)!;
  };
}

function readAtMost(fs: typeof NodeFs, descriptor: number, maxBytes: number): Uint8Array {
  const bytes = new Uint8Array(Math.min(fs.fstatSync(descriptor).size, maxBytes));
  let length = 0;
  while (length < bytes.length) {
    const byteCount = fs.readSync(descriptor, bytes, length, bytes.length - length, length);
    if (byteCount === 0) break;
    length += byteCount;
  }
  return bytes.subarray(0, length);
}

export function createFileSystem(fs: typeof NodeFs): FileSystem {
  return {
    resolvePath: memoizeByPath((path) => {
      const resolved = fs.realpathSync.native(path);
      return process.platform === "win32" ? resolved.replaceAll("\\", "/") : resolved;
    }),
    getKind: memoizeByPath((path) => {
      const entry = fs.lstatSync(path, { throwIfNoEntry: false });
      return JSON.stringify(entry ? getEntryKind(entry) : null);
    }),
    listDirectory: memoizeByPath((path) => {
      const entries = fs.readdirSync(path, { withFileTypes: true });
      return JSON.stringify(entries.map((entry) => [entry.name, getEntryKind(entry)]));
    }),
    readFile: memoizeByPath((path, maxBytes: number) => {
      const descriptor = fs.openSync(path, "r");
      try {
        return readAtMost(fs, descriptor, maxBytes);
      } finally {
        fs.closeSync(descriptor);
      }
    }),
  };
}
