export async function sendMail(to: string, text: string) {
  const key = process.env.MAIL_API_KEY;
  if (!key) throw new Error("The mail key is not set");
  const headers = { authorization: `Bearer ${key}` };
  await fetch("https://mail.example.com/send", { method: "POST", headers, body: JSON.stringify({ to, text }) });
}
