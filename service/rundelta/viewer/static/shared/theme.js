// Light or dark: the system's, unless the reader has chosen.

const THEME = "rundelta theme";
const root = document.documentElement;

export function systemTheme() {
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

export function otherTheme() {
  return (root.dataset.theme ?? systemTheme()) === "dark" ? "light" : "dark";
}

export function restoreTheme() {
  withStorage((storage) => storage.getItem(THEME) && (root.dataset.theme = storage.getItem(THEME)));
}

/** Unless it `isKept`, the next page follows the system again. */
export function chooseTheme(theme, isKept) {
  root.dataset.theme = theme;
  withStorage((storage) => (isKept ? storage.setItem(THEME, theme) : storage.removeItem(THEME)));
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may deny a page storage. The choice then lasts as long as the page.
  }
}
