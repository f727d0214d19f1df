export default async function Search({ searchParams }: { searchParams: Promise<{ q?: string }> }) {
  const { q } = await searchParams;
  return <h1>Results for <em>{q}</em></h1>;
}
