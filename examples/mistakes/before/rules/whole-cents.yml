id: whole-cents
language: typescript
severity: error
message: Amounts are whole cents, so do not parse them as floats.
rule:
  pattern: parseFloat($TEXT)
