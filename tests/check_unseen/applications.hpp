// Small applications that hang, unless `fixed` is set. Each returns its exit status.
#ifndef TESTS_CHECK_UNSEEN_APPLICATIONS_HPP
#define TESTS_CHECK_UNSEEN_APPLICATIONS_HPP

#include <cstdio>
#include <cstdlib>

// Every process ends by SIGALRM after this long.
constexpr unsigned LAST_RESORT_SECONDS = 40;

// For the results of the runtime and of the driver, which both give 0 for success.
#define MUST(call) must_succeed(call, #call)

inline void must_succeed(int error, const char *call) {
    if (error == 0)
        return;
    std::fprintf(stderr, "%s failed with error %d\n", call, error);
    std::_Exit(1);
}

int run_actuary(bool fixed);
int run_auction(bool fixed);
int run_climate(bool fixed);
int run_grader(bool fixed);
int run_indexer(bool fixed);
int run_kiosk(bool fixed);
int run_lattice(bool fixed);
int run_mixer(bool fixed);
int run_narrator(bool fixed);
int run_parser(bool fixed);
int run_planner(bool fixed);
int run_player(bool fixed);
int run_plotter(bool fixed);
int run_query(bool fixed);
int run_radar(bool fixed);
int run_recorder(bool fixed);
int run_renderer(bool fixed);
int run_scanner(bool fixed);
int run_scope(bool fixed);
int run_service(bool fixed);
int run_shipper(bool fixed);
int run_solver(bool fixed);
int run_speller(bool fixed);
int run_stereo(bool fixed);
int run_surveyor(bool fixed);
int run_tiler(bool fixed);
int run_titler(bool fixed);
int run_tracker(bool fixed);
int run_trader(bool fixed);
int run_trainer(bool fixed);

#endif
