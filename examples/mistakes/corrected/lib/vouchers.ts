export function makeVoucher(cents: string) {
  const code = crypto.randomUUID();
  const value = parseInt(cents, 10);
  return { code, value };
}
