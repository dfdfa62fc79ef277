// Times, sizes and counts as people read them.

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds + 0.001));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(whole % 60)}` : `${minutes}:${two(whole % 60)}`;
}

export function span(start, end) {
  return [...new Set([clock(start), clock(end)])].join("–");
}

/** "1:07:13", "7:13" or "433". Null if it is blank. */
export function parseClock(text) {
  return text.trim() ? text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0) : null;
}

export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function megabytes(size) {
  return size < 1000 ? `${Math.ceil(size)} MB` : `${(size / 1000).toFixed(1)} GB`;
}

export function elapsed(seconds) {
  return seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

export function when(instant) {
  return new Date(instant).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** A to Z, then AA, AB and so on. */
export function letter(index) {
  return (index >= 26 ? letter(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));
}
