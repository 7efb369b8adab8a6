#include "manual.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

namespace farhop::app {
namespace {

constexpr std::string_view kManHead = R"(.TH FARHOP 1 "" "farhop {}"
.nh
.ad l
.SH NAME
farhop \- neighbour sampling and GNN inference on graphs too large for one machine
.SH SYNOPSIS
.B farhop
.I COMMAND
[options]
.br
.B farhop
\-\-help | \-\-version | \-\-man\-page | \-\-bash\-completion
.SH DESCRIPTION
Partition a graph once.
Ranks started by
.BR mpirun (1)
or
.BR srun (1)
then hold its shards in memory, and any rank reads any neighbours or features.
Results go to files or standard output, and messages to standard error.
.SH COMMANDS
)";

constexpr std::string_view kManTail = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
A failure.
.TP
.B 2
Bad usage or input.
.TP
.B 75
Stopped by SIGUSR1 or SIGTERM. Add \-\-resume to finish the work.
.SH FILES
These are under the folder that farhop is installed in.
.TP
.I share/doc/farhop
The full manual.
.TP
.I share/farhop/slurm
Job scripts for Slurm.
.TP
.I share/farhop/demo
A small graph and a model for it.
)";

// Where nothing is offered, bash completes file names.
constexpr std::string_view kCompletion = R"(# Bash completion for farhop.
_farhop() {{
  local word=$2 previous=$3 flags='' valued=''
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $previous == help ]]; then
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W '{}--help --version' -- "$word")
    return
  fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  [[ $word == -* && " $valued" != *" $previous "* ]] || return 0
  mapfile -t COMPREPLY < <(compgen -W "$flags $valued" -- "$word")
}}
complete -o default -F _farhop farhop
)";

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "'", "\\(aq");
  boost::replace_all(text, "`", "\\(ga");
  return "\\&" + text;
}

std::string man_entry(const po::option_description& option) {
  // Boost gives "NAME (=default)".
  std::string parameter = option.format_parameter();
  boost::replace_first(parameter, "(=", "\\fR(default ");
  return fmt::format(".TP\n\\fB{}\\fI {}\\fR\n{}\n", roff("--" + option.long_name()), parameter,
                     roff(option.description()));
}

}  // namespace

std::string man_page(const std::vector<Command>& commands, std::string_view version) {
  std::string page = fmt::format(kManHead, version);
  for (const Command& command : commands) {
    page += fmt::format(".SS {0}\n{1}.\n.PP\n\\fBfarhop {0}\\fR {2}\n", command.name,
                        roff(command.summary), roff(command.usage));
    const po::options_description options = options_of(command);
    for (const auto& option : options.options()) page += man_entry(*option);
    page += fmt::format(".PP\nExample:\n.IP\n{}\n", roff(command.example));
  }
  return page.append(kManTail);
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    std::string flags;
    std::string valued;
    const po::options_description options = options_of(command);
    for (const auto& option : options.options()) {
      (option->semantic()->max_tokens() == 0 ? flags : valued) += "--" + option->long_name() + " ";
    }
    names += command.name + " ";
    cases += fmt::format("  {}) flags='{}' valued='{}' ;;\n", command.name, flags, valued);
  }
  return fmt::format(kCompletion, names, cases);
}

}  // namespace farhop::app
