// The live dashboard's connection to the HTTP API. Its paths are relative, so it works under a proxy's prefix.

async function request(parts, query, signal) {
  const token = sessionStorage.getItem("token");
  const path = ["v1", "pipelines", ...parts].map(encodeURIComponent).join("/");
  const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} })
    .catch(() => Promise.reject(new Error("Shoal is not answering. Check that it is still running.")));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

const api = {
  pipelines: async () => (await (await request([])).json()).pipelines,

  get: async (parts, query) => (await request([app.pipeline, ...parts], query)).json(),

  /** Calls receive(name, data) for each event until the stream ends. EventSource would do, but cannot send a token. */
  async changes(rate, signal, opened, receive) {
    const response = await request([app.pipeline, "changes"], { rate }, signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    opened();
    for (let rest = "", piece; !(piece = await reader.read()).done;) {
      const events = (rest + piece.value).split("\n\n");
      rest = events.pop();
      for (const event of events) {
        const field = (name) => event.split("\n").find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
        if (field("data")) receive(field("event") ?? "change", JSON.parse(field("data")));
      }
    }
  },
};

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
