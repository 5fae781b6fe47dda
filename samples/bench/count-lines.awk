# Writes the definition of lineCounts() to the file `output`. Its inputs are the headers in helpers/
# and then each sample's Variants.h, all as clang-format leaves them.
#
# A line counts if it has a word outside a comment. A variant's signature and the loop that times it
# do not, and neither do a helper's includes and namespace.

FNR == 1 {
  parts = split(FILENAME, path, "/")
  folder = path[parts - 1]
  helper = folder == "helpers" ? substr(path[parts], 1, length(path[parts]) - 2) : ""
}

{ sub(/\/\/.*/, "") }

helper {
  helperLines[helper] += /[[:alpha:]]/ && !/^(#|namespace)/
  next
}

/^inline void [[:alpha:]]+\(Timer / {
  variant = substr($3, 1, index($3, "(") - 1)
  text = ""
  own = inBody = 0
}

variant && /^}/ {
  shared = 0
  for (name in helperLines)
    if (index(text, name))
      shared += helperLines[name]
  rows = rows sprintf("      {\"%s\", \"%s\", %d, %d},\n", folder, variant, own, shared)
  variant = ""
}

variant {
  text = text $0
  own += inBody && /[[:alpha:]]/ && !/timer\.next\(\)/
  inBody = inBody || /[{]$/
}

END {
  printf "#include \"samples/bench/LineCounts.h\"\n\n" \
         "std::span<const bench::LineCount> bench::lineCounts() {\n" \
         "  static constexpr LineCount counts[] = {\n%s  };\n" \
         "  return counts;\n}\n", rows > output
}
