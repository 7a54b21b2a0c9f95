#include <ctype.h>
#include <regex.h>

#include <algorithm>
#include <string>
#include <vector>

namespace repro {

// In expected text, this stands for a word that depends on the machine, such as a path.
const char kAnyWord = '\1';

inline std::string read_all(FILE* file) {
  std::string text;
  for (int c; (c = getc(file)) != EOF;) text += char(c);
  fclose(file);
  return text;
}

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = text.find('\n', start);
    if (end == std::string::npos) end = text.size();
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

// For text whose lines come in no fixed order.
inline std::string sorted(const std::string& text) {
  std::vector<std::string> lines = lines_of(text);
  std::sort(lines.begin(), lines.end());
  std::string joined;
  for (const std::string& line : lines) joined += line + "\n";
  return joined;
}

// Drops what `pattern` matches, such as timings.
inline std::string without(const char* pattern, const std::string& text) {
  regex_t compiled;
  require(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) == 0, pattern);
  std::string kept;
  size_t at = 0;
  for (regmatch_t match; at < text.size();) {
    const int flags = at > 0 && text[at - 1] != '\n' ? REG_NOTBOL : 0;
    if (regexec(&compiled, text.c_str() + at, 1, &match, flags) != 0) break;
    kept += text.substr(at, match.rm_so);
    at += match.rm_eo;
    if (match.rm_so == match.rm_eo && at < text.size()) kept += text[at++];
  }
  regfree(&compiled);
  return kept + text.substr(at);
}

inline bool is_integer(const std::string& number) {
  const bool is_hexadecimal = number.find_first_of("xX") != std::string::npos;
  return number.find_first_of(is_hexadecimal ? "pP" : ".eEnN") == std::string::npos;
}

// Words and integers must be the same, and other numbers within the tolerance.
inline bool same_line(const char* got, const char* want, Tolerance tolerance) {
  for (bool is_in_word = false;;) {
    if (*want == ' ') is_in_word = false;
    got += strspn(got, " ");
    want += strspn(want, " ");
    if (*want == kAnyWord) {
      got += strcspn(got, " \t");
      ++want;
      continue;
    }
    if (!*got || !*want) return *got == *want;
    char *got_end, *want_end;
    const double a = strtod(got, &got_end), b = strtod(want, &want_end);
    if (is_in_word || got_end == got || want_end == want) {
      if (*got != *want) return false;
      is_in_word = isalpha((unsigned char)*want) || *want == '_' ||
                   (is_in_word && isdigit((unsigned char)*want));
      ++got, ++want;
      continue;
    }
    const std::string ours(got, got_end - got), theirs(want, want_end - want);
    const bool are_integers = is_integer(ours) && is_integer(theirs) && (a != 0 || b != 0);
    if (are_integers ? ours != theirs : a != b && !tolerance.admits(a, b, INFINITY)) return false;
    got = got_end, want = want_end;
  }
}

inline bool compare_text(const char* name, const std::string& actual, const char* expected,
                         Tolerance tolerance) {
  const std::vector<std::string> got = lines_of(actual), want = lines_of(expected);
  const size_t count = got.size() > want.size() ? got.size() : want.size();
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    const char* ours = i < got.size() ? got[i].c_str() : "(no such line)";
    const char* theirs = i < want.size() ? want[i].c_str() : "(no such line)";
    if (same_line(ours, theirs, tolerance) || ++wrong > kMostShown) continue;
    std::string shown = theirs;
    std::replace(shown.begin(), shown.end(), kAnyWord, '*');
    printf("%s line %zu:\n  expected %s\n  actual   %s\n", name, i + 1, shown.c_str(), ours);
  }
  printf("%s: %zu of %zu lines differ\n", name, wrong, count);
  return wrong == 0;
}

// Takes what is printed from its making until `text`.
struct Capture {
  FILE* file = tmpfile();
  int saved = dup(1);

  Capture() {
    fflush(stdout);
    require(file && saved >= 0 && dup2(fileno(file), 1) >= 0, "redirecting stdout");
  }

  std::string text() {
    fflush(stdout);
    require(dup2(saved, 1) >= 0 && close(saved) == 0, "restoring stdout");
    rewind(file);
    return read_all(file);
  }
};

}  // namespace repro
