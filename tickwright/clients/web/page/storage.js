// What this tab keeps across a reload, and what the browser keeps for all of its tabs.

/** A named text that is kept for this tab alone. @param {string} name */
export const tabStorage = (name) => storedText(() => sessionStorage, name);

/** A named text that every tab shares, and that outlasts them. @param {string} name */
export const browserStorage = (name) => storedText(() => localStorage, name);

/**
 * A text under one key. Storage throws where the user has blocked it, and the page then only
 * forgets on a reload.
 * @param {() => Storage} storage @param {string} name
 */
function storedText(storage, name) {
  const key = `tickwright.${name}`;
  return {
    get() {
      try {
        return storage().getItem(key) ?? "";
      } catch {
        return "";
      }
    },
    /** @param {string} text */
    set(text) {
      try {
        storage().setItem(key, text);
      } catch (error) {
        console.warn(`${name} will not outlast a reload: ${error}`);
      }
    },
  };
}

/** A view's own value. Only the last match's is kept. @param {string} matchId */
export function matchStorage(matchId) {
  const storage = tabStorage("match");
  return {
    get() {
      const saved = JSON.parse(storage.get() || "{}");
      return saved.matchId === matchId ? saved.value : undefined;
    },
    /** @param {unknown} value */
    set: (value) => storage.set(JSON.stringify({ matchId, value })),
  };
}
