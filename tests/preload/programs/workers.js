// Four workers send numbers through libuv's thread pool and back, and the main thread sums them.
const { promisify } = require('util');
const { Worker, isMainThread, parentPort } = require('worker_threads');
const zlib = require('zlib');

async function roundTrip(number) {
  const packed = await promisify(zlib.deflate)(String(number));
  parentPort.postMessage(Number(await promisify(zlib.inflate)(packed)));
}

if (isMainThread) {
  let sum = 0;
  for (let i = 0; i < 4; i++) {
    new Worker(__filename).on('message', (number) => { sum += number; });
  }
  process.on('exit', () => console.log(String(sum)));
} else {
  (async () => {
    for (let i = 0; i < 2000; i += 2) {
      await Promise.all([roundTrip(i), roundTrip(i + 1)]);
    }
  })();
}
