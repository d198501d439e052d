// Numbers, times and amounts in words. Times are in UTC, as everywhere in fairlog.
export const GPU = "nvidia.com/gpu";
export const DAY_MS = 86_400_000;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SPANS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
  ["s", 1],
];
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FINE = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) => (Math.abs(value) >= 100 ? WHOLE : FINE).format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (fraction) => `${Number((fraction * 100).toFixed(1))}%`;
export const time = (moment) => (moment ? new Date(moment).toISOString().slice(0, 19).replace("T", " ") : "");
export const words = (name) => name.replaceAll("_", " ");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const resourceName = (name) => ({ [GPU]: "GPUs", gpu: "GPUs", cpu: "CPUs", memory: "Memory" })[name] ?? name;

export function bytes(value) {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${number(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

export function span(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const first = SPANS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return "0s";
  const [[unit, size], [smallUnit, smallSize] = []] = SPANS.slice(first);
  const rest = Math.floor((seconds % size) / smallSize);
  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${smallUnit}` : ""}`;
}

export const quantity = (name, value) => (/memory|storage|hugepages/.test(name) ? bytes(value) : number(value));

export function amounts(resources) {
  const one = ([name, value]) => {
    if (name === GPU || name === "cpu") return count(value, name === GPU ? "GPU" : "CPU");
    return name === "memory" ? bytes(value) : `${quantity(name, value)} ${name}`;
  };
  return Object.entries(resources ?? {})
    .filter(([, value]) => value)
    .map(one)
    .join(", ");
}
