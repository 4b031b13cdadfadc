// Keeps several of the browser's threads and processes busy, and posts the results to the server.

const resultOf = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function runWorkers() {
  const shared = new Int32Array(new SharedArrayBuffer(8));
  const trips = await Promise.all([1, 2, 3, 4].map(() => new Promise((resolve, reject) => {
    const worker = new Worker('worker.js');
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = (event) => reject(event.message);
    worker.postMessage(shared);
  })));
  return { counted: shared[1], roundTrips: trips.reduce((a, b) => a + b) };
}

async function store() {
  const opening = indexedDB.open('numbers');
  opening.onupgradeneeded = () => opening.result.createObjectStore('numbers');
  const database = await resultOf(opening);
  const numbers = database.transaction('numbers', 'readwrite').objectStore('numbers');
  for (let i = 0; i < 100; i++) {
    numbers.put(i, i);
  }
  return { stored: (await resultOf(numbers.getAll())).reduce((a, b) => a + b) };
}

// The colour goes through the PNG encoder and decoder, and some frames are painted.
async function render() {
  const context = canvas.getContext('2d');
  context.fillStyle = 'rgb(0, 128, 255)';
  context.fillRect(0, 0, 32, 32);
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  context.drawImage(await createImageBitmap(png), 32, 32);
  for (let frame = 0; frame < 10; frame++) {
    third.style.opacity = frame / 10;
    await new Promise(requestAnimationFrame);
  }
  return { pixel: [...context.getImageData(48, 48, 1, 1).data], width: third.offsetWidth };
}

Promise.all([runWorkers(), store(), render()])
  .then((parts) => Object.assign(...parts), (error) => ({ error: String(error) }))
  .then((report) => fetch('/', { method: 'POST', body: JSON.stringify(report) }));
