// A game's worlds in IndexedDB.
//
// The kernel cannot wait for the browser, so it reads and writes a copy in memory. Once its call has returned, all
// that it has changed in a world goes to the database in one transaction. So the database only ever holds a world
// as it was between two calls.
//
// A file is one record for each time that it grew, under the key [world, file, offset].

const FILES = "files";
/** A page that is being reloaded takes a moment to let go of its lock. */
const PATIENCE = 1500;
const RETRY_AFTER = 2000;

class SavedFile {
  buffer = new Uint8Array();
  length = 0;
  changed = 0;

  /** Cuts the file off at `offset`, and adds `bytes`. @type {(offset: number, bytes: Uint8Array, changed: number) => void} */
  write = (offset, bytes, changed) => {
    this.length = offset + bytes.length;
    if (this.length > this.buffer.length) {
      const larger = new Uint8Array(Math.max(this.length, 2 * this.buffer.length));
      larger.set(this.buffer);
      this.buffer = larger;
    }
    this.buffer.set(bytes, offset);
    this.changed = changed;
  };
}

class World {
  /** @type {Map<string, SavedFile>} */
  files = new Map();
  /** From where on each file differs from the database. An entry stays until a transaction with it has ended well. @type {Map<string, {from: number}>} */
  unstored = new Map();
  isClaimed = false;
  isDue = false;
  /** Why the last transaction failed. @type {string | undefined} */
  failure;
  /** The end of the last transaction. @type {Promise<void>} */
  storing = Promise.resolve();
}

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @type {(error: unknown) => string} */
function describe(error) {
  if (error instanceof Error && error.name === "QuotaExceededError") return "the browser's storage for this site is full";
  return `the browser's storage has failed: ${error instanceof Error ? error.message : error}`;
}

/** Gives the function that lets go of it, or nothing if another tab has it. @type {(name: string) => Promise<(() => void) | undefined>} */
const lock = (name) =>
  new Promise((resolve, reject) => {
    const hold = () => new Promise((release) => resolve(() => release(undefined)));
    const signal = AbortSignal.timeout(PATIENCE);
    navigator.locks.request(name, { signal }, hold).catch((error) => (signal.aborted ? resolve(undefined) : reject(error)));
  });

/** Nothing if another tab has them. @type {(game: string) => Promise<Saves | undefined>} */
export async function openSaves(game) {
  if (!navigator.locks) throw "a browser keeps worlds only for pages from https, or from localhost";
  const name = `rekindle/${game}`;
  let release;
  try {
    release = await lock(name);
    if (!release) return undefined;
    const opening = indexedDB.open(name, 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(FILES);
    const saves = new Saves(await resultOf(opening), release);
    await saves.load();
    return saves;
  } catch (error) {
    release?.();
    throw describe(error);
  }
}

class Saves {
  /** @type {Map<string, World>} */
  #worlds = new Map();
  #database;
  #release;

  /**
   * @param {IDBDatabase} database
   * @param {() => void} release
   */
  constructor(database, release) {
    this.#database = database;
    this.#release = release;
  }

  /** @returns {Promise<void>} */
  async load() {
    const store = this.#database.transaction(FILES).objectStore(FILES);
    const [keys, records] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
    keys.forEach((key, index) => {
      const [world, name, offset] = /** @type {[string, string, number]} */ (key);
      this.#file(world, name).write(offset, records[index].bytes, records[index].changed);
    });
  }

  /** @type {() => string[]} */
  worlds = () => [...this.#worlds].filter(([, world]) => world.files.size > 0).map(([name]) => name);

  /** @type {(world: string) => string[]} */
  names = (world) => [...this.#world(world).files.keys()];

  /** @type {(world: string, name: string) => number | undefined} */
  length = (world, name) => this.#world(world).files.get(name)?.length;

  /** @type {(world: string, name: string) => number | undefined} */
  changed = (world, name) => this.#world(world).files.get(name)?.changed;

  /** @type {(world: string, name: string) => Uint8Array | undefined} */
  read = (world, name) => this.#world(world).files.get(name)?.buffer.subarray(0, this.length(world, name));

  /** @type {(world: string) => string | undefined} */
  failure = (world) => this.#world(world).failure;

  /** Returns whether it was claimed before. @type {(world: string, isClaimed: boolean) => boolean} */
  setClaimed = (world, isClaimed) => {
    const before = this.#world(world).isClaimed;
    this.#world(world).isClaimed = isClaimed;
    return before;
  };

  /** @type {(world: string, name: string, offset: number, bytes: Uint8Array) => void} */
  write = (world, name, offset, bytes) => {
    this.#file(world, name).write(offset, bytes, Date.now());
    this.#note(world, name, offset);
  };

  /** Returns whether there was such a file. @type {(world: string, from: string, to: string) => boolean} */
  rename = (world, from, to) => {
    const file = this.#world(world).files.get(from);
    if (!file) return false;
    this.remove(world, from);
    this.#world(world).files.set(to, file);
    this.#note(world, to, 0);
    return true;
  };

  /** @type {(world: string, name: string) => void} */
  remove = (world, name) => {
    if (this.#world(world).files.delete(name)) this.#note(world, name, 0);
  };

  /** Settles when the database has taken, or refused, all that has been written. @type {() => Promise<void>} */
  stored = async () => {
    for (const [name, world] of this.#worlds) if (world.unstored.size > 0) this.#store(name);
    await Promise.all([...this.#worlds.values()].map((world) => world.storing));
    for (const { failure } of this.#worlds.values()) if (failure) throw failure;
  };

  /** A failing world keeps the lock, since it is still being tried. @type {() => void} */
  close = () => void this.stored().then(() => (this.#database.close(), this.#release()), console.error);

  /** @type {(name: string) => World} */
  #world = (name) => {
    const world = this.#worlds.get(name) ?? new World();
    this.#worlds.set(name, world);
    return world;
  };

  /** @type {(world: string, name: string) => SavedFile} */
  #file = (world, name) => {
    const file = this.#world(world).files.get(name) ?? new SavedFile();
    this.#world(world).files.set(name, file);
    return file;
  };

  /** @type {(name: string, file: string, from: number) => void} */
  #note = (name, file, from) => {
    const world = this.#world(name);
    world.unstored.set(file, { from: Math.min(from, world.unstored.get(file)?.from ?? from) });
    if (!world.isDue) queueMicrotask(() => world.isDue && this.#store(name));
    world.isDue = true;
  };

  /** @type {(name: string) => void} */
  #store = (name) => {
    const world = this.#world(name);
    const changes = [...world.unstored];
    world.isDue = false;
    const storing = this.#transact(name, changes).then(
      () => {
        world.failure = undefined;
        for (const [file, change] of changes) if (world.unstored.get(file) === change) world.unstored.delete(file);
      },
      (error) => {
        if (!world.failure) console.error(`cannot save the world ${name}: ${describe(error)}`);
        world.failure = describe(error);
        setTimeout(() => world.storing === storing && this.#store(name), RETRY_AFTER);
      },
    );
    world.storing = storing;
  };

  /** @type {(world: string, changes: [string, {from: number}][]) => Promise<void>} */
  #transact = (world, changes) =>
    new Promise((resolve, reject) => {
      const transaction = this.#database.transaction(FILES, "readwrite", { durability: "strict" });
      transaction.oncomplete = () => resolve();
      transaction.onabort = () => reject(transaction.error);
      try {
        const store = transaction.objectStore(FILES);
        for (const [name, { from }] of changes) {
          store.delete(IDBKeyRange.bound([world, name, from], [world, name, Infinity]));
          const file = this.#world(world).files.get(name);
          if (file) store.put({ bytes: file.buffer.slice(from, file.length), changed: file.changed }, [world, name, from]);
        }
      } catch (error) {
        // Left alone, it would commit the half that it has.
        transaction.abort();
        throw error;
      }
      // A page that is closing may not live to hear that each request has ended.
      transaction.commit();
    });
}
