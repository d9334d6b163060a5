"""What `phylocore report` writes. Each section of the page has a module here. See docs/reports.md."""
