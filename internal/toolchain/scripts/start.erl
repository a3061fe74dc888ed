%% Starts a compiled module as escript would, or by main/0 or start/0.
%% The arguments after -extra are the module's name and then the program's.
[Name | Args] = init:get_plain_arguments(),
Module = list_to_atom(Name),
io:setopts(standard_io, [{encoding, unicode}]),
io:setopts(standard_error, [{encoding, unicode}]),
try
    Exports = Module:module_info(exports),
    case [Entry || Entry <- [{main, 1}, {main, 0}, {start, 0}], lists:member(Entry, Exports)] of
        [{main, 1} | _] -> Module:main(Args);
        [{Function, 0} | _] -> Module:Function();
        [] ->
            io:format(standard_error, "module ~ts needs a function main/1, main/0 or start/0~n", [Name]),
            halt(1)
    end,
    halt(0)
catch
    Class:Reason:Stack ->
        Own = [Frame || Frame <- Stack, not lists:member(element(1, Frame), [erl_eval, init])],
        io:format(standard_error, "~ts~n", [erl_error:format_exception(Class, Reason, Own)]),
        halt(1)
end.
