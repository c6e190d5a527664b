// The live dashboard's connection to the HTTP API. Its paths are relative, so it works under a proxy's prefix.

const silence = "Shoal is not answering. Check that it is still running.";

function pathOf(parts, query) {
  const path = ["v1", "pipelines", ...parts].map(encodeURIComponent).join("/");
  return query ? `${path}?${new URLSearchParams(query)}` : path;
}

/** Fails with an error that has a status if the server refused, and none if it could not be reached. */
async function request(path, signal) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { signal, headers, cache: "no-store" });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

async function getJSON(path, timeLimit) {
  try {
    const response = await request(path, AbortSignal.timeout(timeLimit));
    return await response.json();
  } catch (error) {
    throw error.status ? error : new Error(silence);
  }
}

/** Calls receive(name, data) for each event until the stream ends. EventSource would do, but cannot send a token. */
async function readEvents(response, receive) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { done, value } = await reader.read();
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events) {
      const field = (name) =>
        event
          .split("\n")
          .find((line) => line.startsWith(`${name}: `))
          ?.slice(name.length + 2);
      if (field("data")) receive(field("event") ?? "change", JSON.parse(field("data")));
    }
  }
}
