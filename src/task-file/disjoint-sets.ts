/** Sets of the numbers from 0 up, which can be joined (union-find). A set is named by its lowest member. */
export class DisjointSets {
  readonly #parents: Int32Array;

  constructor(size: number) {
    this.#parents = new Int32Array(size).map((_, member) => member);
  }

  firstOf(member: number): number {
    const parents = this.#parents;
    let at = member;
    for (let parent = parents[at] ?? at; parent !== at; parent = parents[at] ?? at) {
      parents[at] = parents[parent] ?? parent;
      at = parent;
    }
    return at;
  }

  join(a: number, b: number): void {
    const firsts = [this.firstOf(a), this.firstOf(b)];
    this.#parents[Math.max(...firsts)] = Math.min(...firsts);
  }

  joinAll(members: readonly number[]): void {
    for (const member of members) this.join(members[0] ?? member, member);
  }

  /** The sets that have several members, each in ascending order. */
  sets(): number[][] {
    const sets = new Map<number, number[]>();
    for (let member = 0; member < this.#parents.length; member++) {
      const first = this.firstOf(member);
      if (first !== member && !sets.get(first)?.push(member)) sets.set(first, [first, member]);
    }
    return [...sets.values()];
  }
}
