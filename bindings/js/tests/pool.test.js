// The eviction order of a pool, which the package does not export.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { buildSync } from "esbuild";

import { writeFiles } from "./support.js";

const outfile = join(writeFiles({}), "handle.js");
const entryPoints = [join(process.env.PROMPTC_CHECKOUT, "bindings/js/lib/handle.ts")];
buildSync({ entryPoints, outfile, bundle: true, format: "esm" });
const { Pool } = await import(pathToFileURL(outfile));

test("a pool releases its least recently used entry", () => {
  const pool = new Pool(2);
  const releasedNames = [];
  const entries = {};
  for (const name of ["a", "b", "a", "c", "a", "d"]) {
    entries[name] ??= {
      release() {
        releasedNames.push(name);
        pool.removeEntry(this);
      },
    };
    pool.markUsed(entries[name]);
  }
  assert.deepEqual(releasedNames, ["b", "c"]);
});
