"""The URLs that a Next.js app serves, and those that its code names."""
