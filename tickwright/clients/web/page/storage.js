// What this tab keeps across a reload.

/**
 * Storage throws where the user has blocked it. The page then only forgets on a reload.
 * @param {string} name
 */
export function tabStorage(name) {
  const key = `tickwright.${name}`;
  return {
    get() {
      try {
        return sessionStorage.getItem(key) ?? "";
      } catch {
        return "";
      }
    },
    /** @param {string} text */
    set(text) {
      try {
        sessionStorage.setItem(key, text);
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
