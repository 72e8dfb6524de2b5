// Follows the daemon's events.
//
// A browser opens only six connections to a host, and each stream holds one. So a hidden tab gives its stream up when
// another tab opens one, and a show request goes to the tabs in sight, or else to the one last in sight.

import { address } from "./addresses.js";

const RETRY_MILLISECONDS = 5000;

/** `onChange` gets a run's id, or null if anything may have changed. Returns a function that ends it. */
export function followEvents({ onChange, onShow, onConnection }) {
  const tabs = new BroadcastChannel("rundelta");
  const ended = new AbortController();
  let stream = null;
  let retry;

  function close() {
    clearTimeout(retry);
    stream?.close();
    stream = null;
  }

  function open() {
    stream = new EventSource(address("events"));
    stream.onopen = () => {
      onConnection(true);
      onChange(null);
    };
    stream.onerror = () => {
      onConnection(false);
      // The browser tries again by itself, unless the answer was an error, as a proxy gives during a restart.
      if (stream.readyState === EventSource.CLOSED) retry = setTimeout(open, RETRY_MILLISECONDS);
    };
    for (const type of ["run.added", "run.updated", "run.removed", "reset"]) {
      stream.addEventListener(type, (event) => onChange(JSON.parse(event.data).id ?? null));
    }
    stream.addEventListener("show", (event) => onShow(JSON.parse(event.data)));
  }

  function takeOver() {
    if (!stream) open();
    tabs.postMessage("following");
  }

  tabs.onmessage = () => document.hidden && close();
  document.addEventListener("visibilitychange", () => document.hidden || takeOver(), { signal: ended.signal });
  // A page kept for the Back button would hold its connection too.
  addEventListener("pagehide", close, { signal: ended.signal });
  if (!document.hidden) takeOver();
  return () => {
    close();
    tabs.close();
    ended.abort();
  };
}
