// Takes the network away, which Node's permissions cover only since version 25.
import dgram from "node:dgram";
import net from "node:net";

const refuse = () => {
  throw new Error("a rehearsal has no network");
};
net.Socket.prototype.connect = net.Server.prototype.listen = dgram.Socket.prototype.bind = refuse;
for (const name of ["fetch", "WebSocket"]) Object.defineProperty(globalThis, name, { value: refuse });
