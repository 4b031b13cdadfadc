// Counts under a lock made of Atomics, which the browser builds on its own mutexes and conditions.
const LOCK = 0;
const COUNT = 1;

function increment(shared) {
  while (Atomics.exchange(shared, LOCK, 1) !== 0) {
    Atomics.wait(shared, LOCK, 1);
  }
  shared[COUNT]++;
  Atomics.store(shared, LOCK, 0);
  Atomics.notify(shared, LOCK, 1);
}

// The cipher runs on the browser's thread pool.
async function survivesEncryption(key, text) {
  const cipher = { name: 'AES-GCM', iv: crypto.getRandomValues(new Uint8Array(12)) };
  const secret = await crypto.subtle.encrypt(cipher, key, new TextEncoder().encode(text));
  return new TextDecoder().decode(await crypto.subtle.decrypt(cipher, key, secret)) === text;
}

onmessage = async ({ data: shared }) => {
  const uses = ['encrypt', 'decrypt'];
  const key = await crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, false, uses);
  let roundTrips = 0;
  for (let round = 0; round < 50; round++) {
    for (let i = 0; i < 400; i++) {
      increment(shared);
    }
    Atomics.wait(shared, COUNT, shared[COUNT], 1);
    roundTrips += await survivesEncryption(key, `round ${round}`);
  }
  postMessage(roundTrips);
};
