// Builds dist. Node itself always loads the CommonJS build, so that `import` and `require` share its classes.
// Bundlers pick the ES modules.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { execPath } from "node:process";

// The script goes in as a module, which bundlers can follow.
const script = readFileSync("../../lua/zpage.lua", "utf8");
const notice = "// Generated from lua/zpage.lua by build.js. Do not edit.";
writeFileSync("src/script.ts", `${notice}\nexport const SCRIPT: string = ${JSON.stringify(script)};\n`);

rmSync("dist", { recursive: true, force: true });
const compile = (...args) =>
  execFileSync(execPath, ["node_modules/typescript/bin/tsc", ...args], { stdio: "inherit" });
compile("--declaration", "false");
compile("--outDir", "dist/cjs", "--module", "commonjs", "--moduleResolution", "bundler", "--noCheck");
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
writeFileSync("dist/esm/package.json", '{ "type": "module" }\n');
