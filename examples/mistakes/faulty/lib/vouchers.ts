export function makeVoucher(cents: string) {
  const code = Math.random().toString(36).slice(2);
  const value = parseFloat(cents);
  return { code, value };
}
