// Writes the repository's script as a module, which bundlers can follow.
import { readFileSync, writeFileSync } from "node:fs";

const script = readFileSync("../../lua/zpage.lua", "utf8");
const notice = "// Generated from lua/zpage.lua by embed-script.js. Do not edit.";
writeFileSync("src/script.ts", `${notice}\nexport const SCRIPT: string = ${JSON.stringify(script)};\n`);
