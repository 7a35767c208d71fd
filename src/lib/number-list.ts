/** A typed array that grows. */
export class NumberList<Store extends Float64Array | Uint32Array> {
  length = 0;
  private store: Store;

  constructor(private readonly Type: new (length: number) => Store) {
    this.store = new Type(16);
  }

  push(value: number): void {
    if (this.length === this.store.length) {
      const larger = new this.Type(this.length * 2);
      larger.set(this.store);
      this.store = larger;
    }
    this.store[this.length++] = value;
  }

  get last(): number | undefined {
    return this.store[this.length - 1];
  }

  /** Not a copy. */
  view(): Store {
    return this.store.subarray(0, this.length) as Store;
  }
}
