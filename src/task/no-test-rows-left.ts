/**
 * A task with this note asked for a test, but all its test rows were left out. Its winner must not be recommended as
 * that of a task without test rows is, because it may only have memorized the rows.
 */
export const NO_TEST_ROWS_LEFT_NOTE = "No test row is left. Add rows that are new, and not copies of earlier ones.";
