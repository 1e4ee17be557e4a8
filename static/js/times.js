// Keeps relative times current, with the exact time at hand in the viewer's zone.

const long = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** The twin of views.Duration. @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** @param {number} age in milliseconds */
function relative(age) {
  if (age < 60_000 && age > -5000) return "just now";
  return age < 0 ? `in ${duration(-age)}` : `${duration(age)} ago`;
}

/** @param {ParentNode} within */
export function showTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    time.title = long.format(at);
    const text = "exact" in time.dataset ? time.title : relative(Date.now() - at.getTime());
    if (time.textContent !== text) time.textContent = text;
  }
}

showTimes(document);
setInterval(() => document.hidden || showTimes(document), 10_000);

for (const input of document.querySelectorAll("input")) {
  if ("ownZone" in input.dataset && input.value === input.defaultValue) input.value = input.defaultValue = long.resolvedOptions().timeZone;
}
