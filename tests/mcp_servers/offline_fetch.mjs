// Preloaded into a server so that nothing leaves the machine: each request is its own reply.
globalThis.fetch = async (url, { headers, body } = {}) =>
  Response.json({ url, authorization: headers?.Authorization, body: JSON.parse(body ?? "null") });
