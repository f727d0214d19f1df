rules:
  - id: guessable-code
    languages: [typescript]
    severity: ERROR
    message: Math.random() can be guessed. Use crypto.randomUUID().
    pattern: Math.random().toString(...)
