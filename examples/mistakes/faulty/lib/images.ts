export async function download(address: string) {
  const response = await fetch(address, { redirect: "error" });
  return response.blob();
}
