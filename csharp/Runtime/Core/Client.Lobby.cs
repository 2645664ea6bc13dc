using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Tickwright.Gateway;
using Tickwright.Wire;

namespace Tickwright
{
    // Rooms, parties, matchmaking and worlds. A call that enters one of them is undone if it is cancelled.
    public sealed partial class Client
    {
        private const int PlayTries = 3;
        private const double PlayAgainAfterMs = 2000;

        /// <summary>You have entered a room, or left one and have null. The server too can put you in a room.</summary>
        public event Action<Room?> RoomChanged
        {
            add => _membership.RoomChanged.Add(value);
            remove => _membership.RoomChanged.Remove(value);
        }

        /// <summary>Your <see cref="Party"/>, or its search, has changed.</summary>
        public event Action<PartyState> PartyChanged
        {
            add => _membership.PartyChanged.Add(value);
            remove => _membership.PartyChanged.Remove(value);
        }

        /// <summary>The room that you are in. After a login, it is any that has kept your seat.</summary>
        public Room? Room => _membership.Room;

        /// <summary>Your party and its search. It has no members while you have neither.</summary>
        public PartyState Party => _membership.Party;

        /// <summary>Whether you are in a matchmaking queue.</summary>
        public bool IsSearching => _membership.IsSearching;

        /// <summary>The games that the server offers.</summary>
        public async Operation<IReadOnlyList<Manifest>> ListGames(CancellationToken cancellation = default) =>
            (await _requests.Ask<GameList>(new ListGames(), cancellation)).Games;

        /// <summary>Up to 50 listed rooms, oldest first. An empty game, or the default mode, means any.</summary>
        public Operation<RoomList> ListRooms(
            string game = "",
            Mode mode = Mode.Default,
            bool joinableOnly = false,
            int offset = 0,
            CancellationToken cancellation = default)
        {
            var request =
                new ListRooms { Game = game, Mode = mode, JoinableOnly = joinableOnly, Offset = (uint)offset };
            return _requests.Ask<RoomList>(request, cancellation);
        }

        /// <summary>Makes a room that you own.</summary>
        public async Operation<Room> CreateRoom(
            RoomSettings settings, string password = "", CancellationToken cancellation = default) =>
            await EnterRoom(new CreateRoom { Settings = settings, Password = Secret(password) }, cancellation);

        /// <summary>
        /// Joins an open room with these settings, or makes one. It starts when it is full and ready.
        /// </summary>
        public Operation<Room> JoinOrCreate(RoomSettings settings, CancellationToken cancellation = default)
        {
            if (settings == null)
            {
                throw new ArgumentNullException(nameof(settings));
            }
            var autoStarting = (RoomSettings)settings.ShallowCopy();
            autoStarting.AutoStart = true;
            return EnterRoom(new CreateRoom { Settings = autoStarting, JoinExisting = true }, cancellation);
        }

        /// <summary>Joins a room by its id or its code, in mid-match too if it allows that.</summary>
        public async Operation<Room> JoinRoom(
            string idOrCode, string password = "", CancellationToken cancellation = default) =>
            await EnterRoom(new JoinRoom { Room = idOrCode, Password = Secret(password) }, cancellation);

        /// <summary>
        /// Your room, once you have one that is not a reserved room whose match is over. The server puts you in
        /// a room that has a seat reserved for you, and in a new one if it has sent you back to a queue.
        /// </summary>
        public async Operation<Room> NextRoom(CancellationToken cancellation = default)
        {
            await _link.Until(() => Room?.State is { Reservation: null } or { LastResult: null }, cancellation);
            return Room!;
        }

        /// <summary>Makes a party, and gives the code by which others join it.</summary>
        public async Operation<string> CreateParty(CancellationToken cancellation = default)
        {
            await EnterParty(new CreateParty(), cancellation);
            return Party.Code;
        }

        /// <summary>Joins a party. That ends any search of theirs.</summary>
        public Operation JoinParty(string code, CancellationToken cancellation = default) =>
            EnterParty(new JoinParty { Code = code }, cancellation);

        /// <summary>Leaves your party. That ends any search of theirs.</summary>
        public Operation LeaveParty(CancellationToken cancellation = default) =>
            _requests.Ask(new LeaveParty(), cancellation);

        /// <summary>
        /// Waits in a queue, until there is a room that is already loading. Each member of a party calls it.
        /// Cancelling it ends the search, and gives up a room that was found too late.
        /// </summary>
        /// <exception cref="TickwrightException">NotReady, if the search ends without a match.</exception>
        public async Operation<Room> FindMatch(
            RoomSettings settings, string region = "", int pick = 0, CancellationToken cancellation = default)
        {
            Room? earlier = _membership.LatestRoom;
            UndoStep[] undo = { () => IsSearching ? new CancelSearch() : null, LeavingNewRoom(isMatchmade: true) };
            var request = new FindMatch { Settings = settings, Region = region, Pick = (uint)pick };
            await _requests.AskUndoably(request, () => undo, cancellation);
            try
            {
                await _link.Until(() => Room != null || !IsSearching, cancellation);
            }
            catch (OperationCanceledException)
            {
                _requests.Undo(undo);
                throw;
            }
            if (Room?.State.Matchmade == true)
            {
                return Room;
            }
            if (DepartureSince(earlier) is TickwrightException refusal)
            {
                throw refusal;
            }
            throw new TickwrightException(
                ErrorCode.NotReady, Party.Notice.Length > 0 ? Party.Notice : "the search was not kept");
        }

        /// <summary>Ends the whole party's search. Each member's <see cref="FindMatch"/> fails.</summary>
        public Operation CancelSearch(CancellationToken cancellation = default) =>
            _requests.Ask(new CancelSearch(), cancellation);

        /// <summary>
        /// As <see cref="Play"/>, but it only takes the seat. The room's own <c>Play</c> then joins the world.
        /// </summary>
        public Operation<Room> EnterWorld(
            RoomSettings settings, string region = "", int pick = 0, CancellationToken cancellation = default) =>
            EnterRoom(new Play { Settings = settings, Region = region, Pick = (uint)pick }, cancellation);

        /// <summary>
        /// Joins the fullest drop-in world that has room for you and your party, or starts one. If you have a
        /// seat in a world of this game, it goes back there. Cancelling it gives up a new seat.
        /// </summary>
        public async Operation<TMatch> Play<TMatch>(
            GameBinding<TMatch> binding,
            RoomSettings settings,
            string region = "",
            int pick = 0,
            Func<Task>? load = null,
            MatchOptions? options = null,
            CancellationToken cancellation = default)
            where TMatch : Match
        {
            UndoStep leave = LeavingNewRoom(isMatchmade: false);
            Task? loading = null;
            Func<Task>? loadOnce = load == null ? null : () => loading ??= load();
            for (int tries = 1; ; tries++)
            {
                try
                {
                    Room room = await EnterWorld(settings, region, pick, cancellation);
                    if (room.OpenMatch is TMatch open)
                    {
                        return open;
                    }
                    room.OpenMatch?.Close();
                    return await room.Play(binding, loadOnce, options, cancellation);
                }
                catch (OperationCanceledException)
                {
                    _requests.Undo(leave);
                    throw;
                }
                catch (TickwrightException error)
                    when (error.Code is ErrorCode.NotInRoom or ErrorCode.MatchNotFound && tries < PlayTries)
                {
                    // The world has just ended or freed the seat, and the lobby is about to hear.
                    double dueMs = _loop.RunningMs + PlayAgainAfterMs;
                    await _link.Until(() => Room == null || _loop.RunningMs > dueMs, cancellation);
                }
            }
        }

        /// <summary>Watches a room's match, with no seat in it.</summary>
        public async Operation<TMatch> Spectate<TMatch>(
            GameBinding<TMatch> binding,
            string idOrCode,
            string password = "",
            MatchOptions? options = null,
            CancellationToken cancellation = default)
            where TMatch : Match
        {
            WireMessage Request() => new Spectate { Room = idOrCode, Password = Secret(password) };
            Ticket ticket = await _requests.Ask<Ticket>(Request(), cancellation);
            return await _matches.Open(binding, ticket, Request, options, cancellation);
        }

        /// <summary>
        /// Follows the replay that <c>tickwright replay view</c> serves at this client's address. Do not log
        /// in.
        /// </summary>
        public Operation<TMatch> WatchReplay<TMatch>(
            GameBinding<TMatch> binding, MatchOptions? options = null, CancellationToken cancellation = default)
            where TMatch : Match
        {
            var ticket = new Ticket();
            ticket.Urls.Add(_link.Endpoint.ToString());
            return _matches.Open(binding, ticket, null, options, cancellation);
        }

        /// <summary>The event-driven matches in which you have a seat, asleep or awake, oldest first.</summary>
        public async Operation<IReadOnlyList<OngoingMatch>> ListOngoingMatches(
            CancellationToken cancellation = default) =>
            (await _requests.Ask<OngoingMatchList>(new ListOngoingMatches(), cancellation)).Matches;

        /// <summary>Enters the room of one of your ongoing matches, and wakes the match if it is asleep.</summary>
        public Operation<Room> ReturnToMatch(string matchId, CancellationToken cancellation = default)
        {
            Room? earlier = Room;
            WireMessage? StepOutAgain() => Room != earlier && Room?.State.MatchId == matchId ? new StepOut() : null;
            return EnterRoom(new ReturnToMatch { MatchId = matchId }, cancellation, StepOutAgain);
        }

        /// <summary>Gives up your seat in one of your ongoing matches.</summary>
        public Operation Resign(string matchId, CancellationToken cancellation = default) =>
            _requests.Ask(new Resign { MatchId = matchId }, cancellation);

        private async Operation<Room> EnterRoom(
            WireMessage request, CancellationToken cancellation, UndoStep? undo = null)
        {
            Room? earlier = _membership.LatestRoom;
            await _requests.AskUndoably(
                request, () => new[] { undo ?? LeavingNewRoom(isMatchmade: false) }, cancellation);
            return Room ?? throw DepartureSince(earlier)
                ?? new TickwrightException(ErrorCode.NotInRoom, "the room closed as you entered it");
        }

        private Operation EnterParty(WireMessage request, CancellationToken cancellation) =>
            _requests.AskUndoably(request, () => new[] { LeavingNewParty() }, cancellation);

        /// <summary>The step that leaves a party, if one is entered from now on.</summary>
        private UndoStep LeavingNewParty()
        {
            string earlier = Party.Code;
            return () => Party.Code.Length > 0 && Party.Code != earlier ? new LeaveParty() : null;
        }

        /// <summary>The step that leaves a room of this kind, if one is entered from now on.</summary>
        private UndoStep LeavingNewRoom(bool isMatchmade)
        {
            Room? earlier = Room;
            return () => Room != earlier && Room?.State.Matchmade == isMatchmade ? new LeaveRoom() : null;
        }

        /// <summary>Why the player is out of a room that came after this one. A seat can be refused at once.</summary>
        private TickwrightException? DepartureSince(Room? earlier) =>
            _membership.LatestRoom == earlier ? null : _membership.LatestRoom?.Departure;
    }
}
