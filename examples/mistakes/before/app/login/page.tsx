export default function Login() {
  return <p>Sign in with the link that we email you.</p>;
}
