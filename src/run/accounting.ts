/** A sentence of the starting prompt. `step` is set only in a multi-step program. */
interface StartingPassage {
  passage: string;
  step?: string;
}

export interface RemovedPassage extends StartingPassage {
  /** `contradicted`: the training rows show that it causes errors. `remark`: it is no instruction. */
  reason: "contradicted" | "remark";
  /** The locations (file:line) of the training rows that contradict it. */
  rows: string[];
}

export interface RestoredPassage extends StartingPassage {
  /** Set if the reflection model disputes it, or the winner has other numbers or another code block on its subject. */
  mayConflict?: true;
}

/** What became of the starting prompt's sentences in the prompt that the search selected. */
export interface Accounting {
  /** The selected prompt, with the lost sentences put back. */
  prompt: string;
  removed: RemovedPassage[];
  restored: RestoredPassage[];
}
