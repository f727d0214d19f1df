const HOSTS = ["images.example.com"];

export async function download(address: string) {
  if (!HOSTS.includes(new URL(address).hostname)) throw new Error("Not one of our images");
  const response = await fetch(address, { redirect: "error" });
  return response.blob();
}
