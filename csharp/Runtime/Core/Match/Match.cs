using System;
using System.Collections.Generic;
using System.Threading;
using Tickwright.CodeGen;
using Tickwright.Polling;
using Tickwright.Sync;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// A match, as one player or spectator follows it. After a drop it resumes by itself, on another worker if need
    /// be, and each event and command still counts once. Generated code derives a class with a game's own types.
    /// </summary>
    public class Match : IDisposable
    {
        private readonly MatchContext _context;
        private readonly MatchLink _link;
        private readonly MatchCallbacks _callbacks;
        private readonly MatchPoller _poller;
        private readonly Dictionary<string, Table<Row>> _untypedTables = new Dictionary<string, Table<Row>>();

        /// <summary>For generated code. A room or a client opens matches.</summary>
        protected Match(MatchContext context)
        {
            _context = context;
            _link = new MatchLink(context);
            _callbacks = new MatchCallbacks(context.Loop);
            _poller = new MatchPoller(context.Loop, _link, _callbacks);
        }

        /// <summary>Its connection has come up, dropped or closed. The exception, if there is one, says why.</summary>
        public event Action<ConnectionStatus, TickwrightException?> StatusChanged
        {
            add => _callbacks.StatusChanged.Add(value);
            remove => _callbacks.StatusChanged.Remove(value);
        }

        /// <summary>It has its result. The last state has been drawn, and every event delivered.</summary>
        public event Action<MatchResult> Ended
        {
            add => _callbacks.Ended.Add(value);
            remove => _callbacks.Ended.Remove(value);
        }

        /// <summary>
        /// It has new rules, and its tables show their first state. The content, the options, the version and
        /// <see cref="Missing"/> may have changed. Tables, rows and handlers carry on.
        /// </summary>
        public event Action Upgraded
        {
            add => _callbacks.Upgraded.Add(value);
            remove => _callbacks.Upgraded.Remove(value);
        }

        /// <summary>It may have been paused or resumed, or have changed speed.</summary>
        public event Action PaceChanged
        {
            add => _callbacks.PaceChanged.Add(value);
            remove => _callbacks.PaceChanged.Remove(value);
        }

        /// <summary>One or more states have come in this poll. It gives the newest's tick.</summary>
        public event Action<long> StateReceived
        {
            add => _callbacks.StateReceived.Add(value);
            remove => _callbacks.StateReceived.Remove(value);
        }

        /// <summary>
        /// Any of the game's events, as its tick is drawn. Generated code has a typed event for each.
        /// </summary>
        public event Action<MatchEvent> EventReceived
        {
            add => _callbacks.EventReceived.Add(value);
            remove => _callbacks.EventReceived.Remove(value);
        }

        /// <summary>
        /// An input is about to be sent, so this is where a bot sets it. In an event-driven match it is raised
        /// once for a new handler, and then after each state.
        /// </summary>
        public event Action BeforeInput
        {
            add
            {
                _callbacks.BeforeInput.Add(value);
                Session.Player.AskForChoice();
            }
            remove => _callbacks.BeforeInput.Remove(value);
        }

        /// <summary>
        /// Something failed, and play goes on: a predictor met its first or its final fault, the server refused
        /// <see cref="SetPace"/>, an input was dropped, or an upgrade removed what the generated code uses.
        /// With no handler, these go to the client's <c>UnhandledException</c>.
        /// </summary>
        public event Action<TickwrightException> Warning
        {
            add => _callbacks.Warning.Add(value);
            remove => _callbacks.Warning.Remove(value);
        }

        /// <summary>
        /// Opens a match of any game with no generated code. Tables and fields are then found by name.
        /// </summary>
        public static GameBinding<Match> Untyped =>
            new GameBinding<Match>(new GameShape(""), context => new Match(context));

        /// <summary>Where it stands with its worker.</summary>
        public ConnectionStatus Status => _link.Status;

        /// <summary>Its result, once it has ended.</summary>
        public MatchResult? Result => _link.Result;

        /// <summary>Why it closed, if not by your choice or with a result.</summary>
        public TickwrightException? Failure => _link.Failure;

        /// <summary>The final fault of the game's predictors, or else their first.</summary>
        public PredictionException? PredictionFailure => Session.Player.PredictionFailure;

        /// <summary>Its live figures.</summary>
        public MatchStats Stats => _context.Stats;

        /// <summary>The match's id.</summary>
        public string Id => _link.Session?.Joined.MatchId ?? _context.MatchId;

        /// <summary>The game's name.</summary>
        public string Game => Session.Joined.Game;

        /// <summary>The room's sync mode. This SDK takes the state feed in either.</summary>
        public Mode Mode => Session.Joined.Mode;

        /// <summary>The player's seat, or -1 for a spectator.</summary>
        public int Seat => _link.Session?.Joined.Seat ?? -1;

        /// <summary>The number of ticks a second, at normal speed.</summary>
        public int TickHz => Rules.TickHz;

        /// <summary>It rises whenever the match changes worker.</summary>
        public long Epoch => (long)Session.Joined.Epoch;

        /// <summary>Whether a state comes only when something has happened.</summary>
        public bool IsEventDriven => Session.Joined.EventDriven;

        /// <summary>
        /// Who sat where when this client last connected. <see cref="Occupant"/> also knows of later joins.
        /// </summary>
        public IReadOnlyList<Member> Members => Session.Joined.Members;

        /// <summary>The version of the match's rules.</summary>
        public int Version => (int)Rules.Joined.GameVersion;

        /// <summary>It changes whenever the rules do, even by an edit that keeps their version.</summary>
        public string RulesId => Rules.Joined.RulesId;

        /// <summary>The tables, events, input and commands of the match's rules.</summary>
        public Schema Schema => Rules.Schema;

        /// <summary>What the generated code has and the match's rules lack, such as <c>column hero.mana</c>.</summary>
        public IReadOnlyList<string> Missing => Rules.Missing;

        /// <summary>Each team's name. It is empty in a game without teams.</summary>
        public IReadOnlyList<string> TeamNames => Rules.Joined.TeamNames;

        /// <summary>The game's content. It is parsed when it is first read.</summary>
        /// <exception cref="ProtocolException">It is not JSON.</exception>
        public ContentValue Content => Rules.Content;

        /// <summary>The game's content as text, for a JSON library of your own.</summary>
        public string ContentJson => Rules.Joined.ContentJson;

        /// <summary>Whether its ticks have stopped. Inputs and commands then wait.</summary>
        public bool IsPaused => Session.Player.Pace.IsPaused;

        /// <summary>Whether it is paused only until its players have connected.</summary>
        public bool IsGathering => Session.Player.Pace.IsGathering;

        /// <summary>How many ticks run in the time of one.</summary>
        public int Speed => Session.Player.Pace.Speed;

        /// <summary>The tick of the newest state from the server.</summary>
        public long ConfirmedTick => Session.Feed.Tick;

        /// <summary>The match's time, for a countdown. In an event-driven match it goes on between states.</summary>
        public long PresentTick => IsEventDriven && Status != ConnectionStatus.Closed
            ? Math.Max(Session.Player.PacedTick(_context.Loop.NowMs), ConfirmedTick)
            : ConfirmedTick;

        /// <summary>The tick at which the interpolated rows of each table's <c>Drawn</c> are.</summary>
        public double DrawnTick => _poller.DrawnTick;

        /// <summary>
        /// The later tick that the predicted rows are gliding to, or -1 if nothing is being predicted.
        /// </summary>
        public long PredictedTick => Session.Player.PredictedTick;

        /// <summary>The earliest tick that a table's <c>At</c> can show.</summary>
        public long OldestTick => Session.Feed.Interpolator.History[0].Tick;

        /// <summary>The last tick of a replay, or 0 in a live match.</summary>
        public long ReplayTicks => Session.Joined.ReplayTicks;

        /// <summary>The first tick of a replay. It is not 0 in a world's later ones.</summary>
        public long ReplayFirstTick => Session.Joined.ReplayFirstTick;

        /// <summary>
        /// Completes once there is a state to show, or fails with the reason that there will be none.
        /// </summary>
        internal Operation Opened => _context.Loop.Until(() => _poller.IsOpen || FailIfFinished());

        private MatchSession Session =>
            _link.Session ?? throw new InvalidOperationException("the match is not open yet");

        private MatchRules Rules => Session.Feed.Rules;

        /// <summary>A table by its name in the schema, with rows whose columns are read by name.</summary>
        /// <exception cref="TickwrightException">There is no such table.</exception>
        public Table<Row> Table(string name)
        {
            if (_untypedTables.TryGetValue(name, out Table<Row>? table))
            {
                return table;
            }
            if (Rules.Tables.IndexOf(name) < 0)
            {
                throw new TickwrightException(
                    ErrorCode.NotFound, $"there is no table {name}; the game has {Rules.Tables.Names}");
            }
            return _untypedTables[name] = BindTable(name, row => row);
        }

        /// <summary>
        /// An option's value by its name: a number, or the text of a choice. It is <c>default</c> if there is none.
        /// </summary>
        public FieldValue Option(string name)
        {
            if (Rules.Setup.Numbers.TryGetValue(name, out long number))
            {
                return number;
            }
            return Rules.Setup.Choices.TryGetValue(name, out string? choice) ? choice : null;
        }

        /// <summary>Who has a seat at the tick that is drawn, or who last had it.</summary>
        public Member? Occupant(long seat) => OccupantAt(seat, DrawnTick);

        /// <summary>Who had a seat at a tick, or who had last had it.</summary>
        public Member? OccupantAt(long seat, double tick) => Session.Occupancy.At(seat, tick);

        /// <summary>Keeps this many states for each table's <c>At</c>, as far as 32 MB allow.</summary>
        public void KeepHistory(int states) => Session.Feed.Interpolator.History.Wanted = states;

        /// <summary>A field of the next input, by its name in the schema.</summary>
        /// <exception cref="FieldException">There is no such field.</exception>
        public FieldValue GetInput(string field) => Session.Player.Inputs.Get(field);

        /// <summary>
        /// Sets a field of the next input. A held field keeps its value. The once fields that are set between two
        /// polls go together in one input.
        /// </summary>
        /// <exception cref="FieldException">There is no such field, or the value does not fit.</exception>
        public void SetInput(string field, FieldValue value) => Session.Player.Inputs.Set(field, value);

        /// <summary>
        /// Closes the input whose once fields have been set, so that another can be set before the next poll.
        /// </summary>
        /// <exception cref="TickwrightException">64 such inputs are already waiting. This one is dropped.</exception>
        public void QueueInput()
        {
            if (Session.Player.Inputs.QueueAction() is TickwrightException dropped)
            {
                throw dropped;
            }
        }

        /// <summary>
        /// Sends and predicts the next tick's input now, so that a press shows on the next frame. It applies on the
        /// same tick as it would have. This does nothing if that would put the client more than a tick early, or
        /// if nothing is being predicted.
        /// </summary>
        public void FlushInput() => _poller.FlushInput();

        /// <summary>
        /// Predicts with your own code, for a game whose predictors do not compile. Null goes back to the game's own,
        /// as an upgrade does.
        /// </summary>
        public void UsePredictor(Action<PredictedTick>? predict) =>
            Session.Player.UsePredictor(predict == null ? null : new HandwrittenPredictor(predict));

        /// <summary>Sends a typed command. It applies once and in the order sent, across resumes and moves.</summary>
        /// <param name="name">Its name in the schema.</param>
        /// <param name="fields">Its fields by name. One that is left out takes its default.</param>
        /// <returns>The tick that accepted it, once each table's <c>Latest</c> shows that tick.</returns>
        /// <exception cref="CommandRefusedException">The rules refused it.</exception>
        /// <exception cref="FieldException">A value does not fit.</exception>
        /// <exception cref="DisconnectedException">The match closed with no reply. Only then may it have
        /// applied.</exception>
        /// <exception cref="TickwrightException">The match ended first, you are a spectator, or it is past a
        /// limit.</exception>
        public async Operation<long> Command(string name, params (string Name, FieldValue Value)[] fields)
        {
            if (Status == ConnectionStatus.Closed)
            {
                throw CommandOutbox.TooLate(hasResult: Result != null);
            }
            if (Seat < 0)
            {
                throw new TickwrightException(ErrorCode.NotAllowed, "only a player can send commands");
            }
            PendingCommand command = Session.Commands.Add(name, fields);
            Session.Commands.SendUnsent(_link);
            await _context.Loop.Until(() => command.IsSettled);
            return command.Failure == null ? command.Reply!.Tick : throw command.Failure;
        }

        /// <summary>
        /// In a game with interest management, asks for what is in a box, in the game's own units. A size of 0 goes
        /// back to following the player's own row. It may be called in every frame.
        /// </summary>
        /// <exception cref="ArgumentOutOfRangeException">A value is not finite, or a size is negative.</exception>
        public void SetViewport(double x, double y, double halfWidth, double halfHeight) =>
            Session.Viewport.Set(Rules, x, y, halfWidth, halfHeight);

        /// <summary>
        /// In a replay or a room with pace control, pauses, resumes or changes speed. What is null stays as it is.
        /// </summary>
        /// <exception cref="ArgumentOutOfRangeException">The speed is not from 1 to 16.</exception>
        /// <exception cref="DisconnectedException">The match is not connected.</exception>
        public void SetPace(bool? paused = null, int? speed = null)
        {
            if (speed is < 1 or > MatchPace.MaxSpeed)
            {
                throw new ArgumentOutOfRangeException(nameof(speed), speed, $"must be from 1 to {MatchPace.MaxSpeed}");
            }
            if (paused != null || speed != null)
            {
                Request(new SetPace { Paused = paused, Speed = (uint)(speed ?? 0) });
            }
        }

        /// <summary>In a replay, goes to a tick, or to the nearest that it has.</summary>
        /// <exception cref="TickwrightException">This is not a replay, or it is not connected.</exception>
        public void Seek(long tick)
        {
            if (ReplayTicks == 0)
            {
                throw new TickwrightException(ErrorCode.NotAllowed, "only a replay can seek");
            }
            Request(new Seek { Tick = (uint)Math.Clamp(tick, 0, ReplayTicks) });
        }

        /// <summary>Waits for the result, which comes after the last callbacks.</summary>
        /// <exception cref="TickwrightException">The match was lost or closed first.</exception>
        public async Operation<MatchResult> Finished(CancellationToken cancellation = default)
        {
            await _context.Loop.Until(() => (_poller.IsFinished && Result != null) || FailIfFinished(), cancellation);
            return Result!;
        }

        /// <summary>
        /// Disconnects. The seat stays yours until you leave the room. Its tables keep what they last showed.
        /// </summary>
        public void Close() => _poller.Close();

        /// <summary>The same as <see cref="Close"/>.</summary>
        public void Dispose()
        {
            Close();
            GC.SuppressFinalize(this);
        }

        internal void Start()
        {
            _context.Loop.Add(_poller);
            _link.Start();
        }

        /// <summary>The gateway has pushed a ticket for this match.</summary>
        internal void Follow(Ticket ticket) => _link.Follow(ticket);

        internal void DisconnectIfInBackground() => _link.DisconnectIfInBackground();

        /// <summary>The gateway has this match's result.</summary>
        internal void Settle(MatchResult result) => _link.Settle(result);

        /// <summary>For generated code: makes a table whose rows are of its own type.</summary>
        protected Table<TRow> BindTable<TRow>(string name, Func<Row, TRow> wrap)
            where TRow : struct
        {
            var table = new Table<TRow>(name, wrap, _context.Loop, _callbacks, _context.Views, DrawPast);
            _callbacks.AddTable(table);
            return table;
        }

        /// <summary>For generated code: makes the list of handlers for one of the game's events.</summary>
        protected EventHandlers<TEvent> BindEvent<TEvent>(string name, Func<MatchEvent, TEvent> read)
        {
            var handlers = new EventHandlers<TEvent>(read);
            _callbacks.AddEvent(name, handlers);
            return handlers;
        }

        private void DrawPast(double tick) =>
            Session.Feed.Interpolator.Draw(tick, _context.Views.Past.Overwrite(Rules));

        private void Request(WireMessage message)
        {
            if (!_link.IsConnected)
            {
                throw new DisconnectedException("the match is not connected");
            }
            _link.Send(message);
        }

        /// <summary>
        /// For a wait's condition: returns false while there is hope, and otherwise throws the reason.
        /// </summary>
        private bool FailIfFinished()
        {
            if (!_poller.IsFinished)
            {
                return false;
            }
            throw Failure ?? (Result == null
                ? new DisconnectedException("the match was closed")
                : new TickwrightException(ErrorCode.MatchEnded, "the match has ended"));
        }
    }
}
