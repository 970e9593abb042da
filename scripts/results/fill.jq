# Puts each .text in the place of its @key@ in $page, and fills the paragraphs to 100 columns.
def wrapped: [match("(\\S.{0,97})(?: +|$)"; "g").captures[0].string];

.text as $text
| $page | rtrimstr("\n") | gsub("@(?<key>[a-z_]+)@"; $text[.key] // error("no text for \(.key)"))
| split("\n\n")
| map(if test("^(title:|#|\\||    )") then .
      elif startswith("- ") then split("\n- ") | map(gsub("\\s+"; " ") | wrapped | join("\n  ")) | join("\n- ")
      else gsub("\\s+"; " ") | wrapped | join("\n") end)
| join("\n\n")
