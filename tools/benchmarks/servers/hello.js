// Answers every request with a little JSON. Its argument is the port.
require("http")
  .createServer((request, response) => response.end(JSON.stringify({ path: request.url })))
  .listen(Number(process.argv[1]), "127.0.0.1");
