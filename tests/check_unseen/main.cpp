// Runs the application that the first argument names; a second, "fixed", mends it.
#include "applications.hpp"

#include <map>
#include <string>
#include <unistd.h>

int main(int count, char **words) {
    const std::map<std::string, int (*)(bool)> applications = {
        {"actuary", run_actuary},   {"auction", run_auction},   {"climate", run_climate},
        {"grader", run_grader},     {"indexer", run_indexer},   {"kiosk", run_kiosk},
        {"lattice", run_lattice},   {"mixer", run_mixer},       {"narrator", run_narrator},
        {"parser", run_parser},     {"planner", run_planner},   {"player", run_player},
        {"plotter", run_plotter},   {"query", run_query},       {"radar", run_radar},
        {"recorder", run_recorder}, {"renderer", run_renderer}, {"scanner", run_scanner},
        {"scope", run_scope},       {"service", run_service},   {"shipper", run_shipper},
        {"solver", run_solver},     {"speller", run_speller},   {"stereo", run_stereo},
        {"surveyor", run_surveyor}, {"tiler", run_tiler},       {"titler", run_titler},
        {"tracker", run_tracker},   {"trader", run_trader},     {"trainer", run_trainer},
    };

    if (count < 2 || !applications.count(words[1])) {
        std::fprintf(stderr, "usage: %s APPLICATION [fixed]\napplications:", words[0]);
        for (const auto &application : applications)
            std::fprintf(stderr, " %s", application.first.c_str());
        std::fputc('\n', stderr);
        return 2;
    }
    alarm(LAST_RESORT_SECONDS);
    return applications.at(words[1])(count > 2 && std::string(words[2]) == "fixed");
}
