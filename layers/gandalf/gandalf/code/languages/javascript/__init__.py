"""JavaScript and TypeScript, in files of their own and in Vue's and Svelte's components."""
