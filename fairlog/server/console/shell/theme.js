// Light or dark: the system's choice, until the user makes one.
const KEY = "fairlog.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(KEY) ?? "";

export function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(KEY, root.dataset.theme);
}
