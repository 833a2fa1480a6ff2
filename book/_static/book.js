// Search fetches each page that it finds, to quote it. A browser forbids that for local files.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;
