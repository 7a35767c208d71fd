const WORDS = 624;

/** MT19937, seeded and drawn from as CPython's `random.Random` does, so that a resample equals Python's. */
export class PythonRandom {
  private readonly state = new Uint32Array(WORDS);
  private next = WORDS;

  constructor(seed: number) {
    const { state } = this;
    const key = seed < 2 ** 32 ? [seed] : [seed % 2 ** 32, Math.floor(seed / 2 ** 32)];
    const mixed = (index: number, factor: number): number =>
      Math.imul(this.word(index - 1) ^ (this.word(index - 1) >>> 30), factor);
    state[0] = 19650218;
    for (let index = 1; index < WORDS; index++) state[index] = mixed(index, 1812433253) + index;

    let index = 1;
    const stir = (factor: number, addend: number): void => {
      state[index] = (this.word(index) ^ mixed(index, factor)) + addend;
      if (++index < WORDS) return;
      state[0] = this.word(WORDS - 1);
      index = 1;
    };
    for (let step = 0; step < WORDS; step++)
      stir(1664525, (key[step % key.length] ?? 0) + (step % key.length));
    for (let step = 1; step < WORDS; step++) stir(1566083941, -index);
    state[0] = 0x80000000;
  }

  uint32(): number {
    if (this.next === WORDS) this.refill();
    let bits = this.word(this.next++);
    bits ^= bits >>> 11;
    bits ^= (bits << 7) & 0x9d2c5680;
    bits ^= (bits << 15) & 0xefc60000;
    return (bits ^ (bits >>> 18)) >>> 0;
  }

  /** The index that `choice` takes from a list of this length, which must be 1 or more. */
  below(length: number): number {
    for (;;) {
      const index = this.uint32() >>> Math.clz32(length);
      if (index < length) return index;
    }
  }

  private refill(): void {
    for (let index = 0; index < WORDS; index++) {
      const joined = (this.word(index) & 0x80000000) | (this.word(index + 1) & 0x7fffffff);
      this.state[index] = this.word(index + 397) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    }
    this.next = 0;
  }

  private word(index: number): number {
    return this.state[index % WORDS] ?? 0;
  }
}
