// Requests to the workbench.

/** An error of the library: the fact, its place, and the way out. */
export class Failure extends Error {
  /** @param {string} message @param {string | null} [hint] @param {string | null} [place] */
  constructor(message, hint, place) {
    super(message);
    this.hint = hint;
    this.place = place;
  }
}

/** A number with the digits that the server wrote, which a double would lose. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** Whether two parts of answers or requests say the same. @param {unknown} one @param {unknown} other */
export const areEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The requests whose numbers are the user's data. */
const EXACT = new Set([
  "sample",
  "translate",
  "sql",
  "preview",
  "migrate",
  "verify",
  "quarantine",
  "diff",
  "why",
  "conflicts",
]);

/** @param {string} _key @param {unknown} value @param {{source?: string}} [context] */
function keepDigits(_key, value, context) {
  const source = context?.source;
  return typeof value === "number" && source && source !== String(value)
    ? new Digits(source)
    : value;
}

/**
 * @template {keyof Results} Name
 * @param {Name} name @param {object} [body]
 * @returns {Promise<Result<Name>>}
 */
export async function ask(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(
    () => {
      throw new Failure(
        "the workbench does not answer",
        'start "transvase ui" again, and open its new address',
      );
    },
  );
  const text = await response.text();
  if (!response.ok) throw new Failure(text.trim());
  const result = JSON.parse(text, EXACT.has(name) ? keepDigits : undefined);
  if (typeof result.error === "string") throw new Failure(result.error, result.hint, result.place);
  return result;
}

/**
 * Asks one thing at a time, for a part of the page that shows only the newest answer: a new
 * request cancels the one before it, which then never settles.
 */
export function newestOnly() {
  let current = "";
  /**
   * @template {keyof Results} Name
   * @param {Name} name @param {object} body
   * @returns {Promise<Result<Name>>}
   */
  function askNewest(name, body) {
    if (current) ask("cancel", { job: current }).catch(() => undefined);
    const job = (current = crypto.randomUUID());
    return new Promise((resolve, reject) => {
      const answer = ask(name, { ...body, job });
      const settle = () => {
        if (job !== current) return;
        current = "";
        answer.then(resolve, reject);
      };
      answer.then(settle, settle);
    });
  }
  return askNewest;
}
