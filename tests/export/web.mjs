// Scores rows with onnxruntime-web: node web.mjs MODEL.onnx < COLUMNS.json, in which null is a gap.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// Unlike import, require honours NODE_PATH.
const ort = createRequire(import.meta.url)("onnxruntime-web");
ort.env.wasm.numThreads = 1;

const session = await ort.InferenceSession.create(readFileSync(process.argv[2]));
const columns = JSON.parse(readFileSync(0, "utf8"));
const inputs = {};
for (const { name, type } of session.inputMetadata) {
  const cells = columns[name].map((cell) => cell ?? (type === "string" ? "" : NaN));
  inputs[name] = new ort.Tensor(type, cells);
}
const { label, probabilities } = await session.run(inputs);
console.log(JSON.stringify([Array.from(label.data), Array.from(probabilities.data)]));
