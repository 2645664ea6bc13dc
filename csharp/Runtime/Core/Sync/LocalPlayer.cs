using System;
using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// The client's own ticks: when each is due, the input that it sends, and the latest view that it predicts.
    /// A spectator has one too, which runs no ticks and shows each state as it comes.
    /// </summary>
    internal sealed class LocalPlayer
    {
        private const double LatePaceMs = 100;

        private readonly IMessageSink _sink;
        private readonly View _latest;
        private readonly MatchStats _stats;
        private readonly Queue<TickwrightException> _warnings;
        private readonly bool _mayPredict;
        private readonly InputClock _clock;
        private MatchRules _rules;
        private Prediction? _prediction;

        // When this client read the pace, and when the server had sent it by this client's clock.
        private double _paceReadAt;
        private double _paceSentAt;

        // In an event-driven match: whether the game has yet to choose an input for the newest state,
        // and the time from which the server's limit allows another input.
        private bool _owesChoice;
        private double _freeAt = double.NegativeInfinity;

        public LocalPlayer(
            MatchRules rules,
            MatchOptions options,
            IMessageSink sink,
            View latest,
            MatchStats stats,
            Queue<TickwrightException> warnings)
        {
            _warnings = warnings;
            _rules = rules;
            _sink = sink;
            _latest = latest;
            _stats = stats;
            _mayPredict = options.Predict && rules.Joined.Seat >= 0 && !rules.Joined.EventDriven;
            _clock = new InputClock(rules.TickHz, options.InputMarginMs);
            Inputs = new InputSender(rules.Input, sink, stats);
            UsePredictor(null);
        }

        public InputSender Inputs { get; }

        public MatchPace Pace { get; private set; } = MatchPace.Unknown;

        /// <summary>The final fault of the predictors, or else their first.</summary>
        public PredictionException? PredictionFailure { get; private set; }

        public bool IsPredicting => _prediction != null && !Pace.IsPaused;

        /// <summary>The tick that predicted rows are gliding to, or -1.</summary>
        public long PredictedTick => _prediction?.Tick ?? -1;

        /// <summary>When the next tick is due, in a match that is not event-driven.</summary>
        public double NextTickAt => _clock.NextAt;

        private bool IsEventDriven => _rules.Joined.EventDriven;

        /// <summary>
        /// The tick that the server has reached by its pace, as far as this client is allowed to see.
        /// </summary>
        public long PacedTick(double now) =>
            Pace.TickAfter(now - _paceSentAt, _clock.PeriodMs) - _rules.Joined.DelayTicks;

        /// <summary>
        /// Predicts with the game's own code, or with the program that came with the rules if that is null.
        /// </summary>
        public void UsePredictor(IPredictor? predictor)
        {
            _prediction = null;
            PredictionFailure = null;
            if (!_mayPredict || (predictor == null && _rules.Schema.Predictor.Count == 0))
            {
                return;
            }
            try
            {
                predictor ??= new Interpreter(new LoadedProgram(_rules));
                _prediction = new Prediction(predictor, _rules.Joined.Seat, _rules.TickHz);
                _prediction.SetPace(Pace.Speed, Pace.IsPaused);
            }
            catch (PredictionException failure)
            {
                NoteFailure(failure);
            }
        }

        /// <summary>
        /// Stops the clock until the new connection's pace has come, and sends the inputs that its server lacks.
        /// </summary>
        public void Reconnect(uint lastReceived)
        {
            _clock.SetPace(MatchPace.Unknown, now: 0, roundTripMs: 0, Inputs.Outbox.Sequence);
            Inputs.Reconnect(lastReceived);
        }

        /// <summary>The first state under new rules has come.</summary>
        public void ShowUpgrade(MatchRules rules)
        {
            _rules = rules;
            UsePredictor(null);
        }

        public void SetPace(MatchPace pace, StateFeed feed, double now)
        {
            SetClocks(pace, now);
            _prediction?.SetPace(pace.Speed, pace.IsPaused);
            if (!IsPredicting)
            {
                ShowUnpredicted(feed);
            }
        }

        public void TakeAck(InputAck ack)
        {
            Inputs.NoteAck(ack);
            _clock.Steer(ack, Inputs.Outbox.Sequence);
        }

        public void TakeState(StateFeed feed, List<RowJump> jumps, double now)
        {
            Inputs.NoteState();
            _prediction?.NoteJumps(jumps);
            _owesChoice = true;
            ReplaceLatePace(feed.Tick + _rules.Joined.DelayTicks, now);

            // A predicted view takes in a new state only on the client's next tick.
            if (!IsPredicting || _latest.Current?.Rules != feed.Rules)
            {
                ShowUnpredicted(feed);
            }
        }

        /// <summary>In an event-driven match, has the game choose an input though no state has come.</summary>
        public void AskForChoice() => _owesChoice = true;

        /// <summary>
        /// Takes the tick that is due, for which the game should choose an input before <see cref="RunTick"/>.
        /// </summary>
        public bool TryTakeTick(double now, out long tick)
        {
            if (!IsEventDriven)
            {
                return _clock.TryTakeDue(now, out tick);
            }

            // With a tick of 0, an input applies as soon as it arrives.
            tick = 0;
            return !Pace.IsPaused && now >= _freeAt && (_owesChoice || Inputs.Outbox.HasChange);
        }

        /// <summary>Takes the next tick before it is due, if that would show an input sooner.</summary>
        public bool TryTakeTickEarly(double now, out long tick)
        {
            tick = 0;
            return IsPredicting && _clock.TryTakeEarly(now, out tick);
        }

        /// <summary>Whether the game should choose an input for the tick just taken.</summary>
        public bool TakeChoice()
        {
            bool isWanted = !IsEventDriven || _owesChoice;
            _owesChoice = false;
            return isWanted && !Inputs.Outbox.IsFull;
        }

        public void RunTick(long tick, StateFeed feed, double now)
        {
            if (!IsEventDriven)
            {
                Inputs.Send(tick, feed.Interpolator.ViewTick(now));
                Predict(tick + Pace.Speed - 1, feed, now);
            }
            else if (Inputs.Outbox.HasChange)
            {
                Inputs.Send(tick: 0, viewTick: 0);
                _freeAt = now + _clock.PeriodMs;
            }
        }

        public void DrawPredicted(Snapshot drawn, double drawnTick, double now) =>
            _prediction?.Draw(drawn, drawnTick, now);

        public void End(StateFeed feed)
        {
            _prediction = null;
            ShowUnpredicted(feed);
        }

        private void SetClocks(MatchPace pace, double now)
        {
            Pace = pace;
            _paceReadAt = now;
            _paceSentAt = now - (_sink.RoundTripMs / 2);
            _clock.SetPace(pace, now, _sink.RoundTripMs, Inputs.Outbox.Sequence);
        }

        /// <summary>
        /// Sets the clocks from a state that has come too soon for the pace. That pace waited to be read, as during a
        /// scene load, and left them behind by as long.
        /// </summary>
        private void ReplaceLatePace(long liveTick, double now)
        {
            double periods = Math.Floor((double)(liveTick - Pace.NextTick) / Pace.Speed);
            double expectedAt = _paceReadAt + Pace.NextInMs + (periods * _clock.PeriodMs);
            if (!Pace.IsPaused && liveTick >= Pace.NextTick && expectedAt - now > LatePaceMs)
            {
                SetClocks(new MatchPace(liveTick + 1, _clock.PeriodMs, Pace.Speed), now);
            }
        }

        private void Predict(long localTick, StateFeed feed, double now)
        {
            if (_prediction is not Prediction prediction)
            {
                return;
            }
            try
            {
                ShowUnpredicted(feed);
                double dueAt = _clock.NextAt - _clock.PeriodMs;
                _stats.Corrections += prediction.Run(_latest.Current!, Inputs.Outbox, localTick, dueAt, now) ? 1 : 0;
                if (PredictionFailure == null && prediction.FirstFault != null)
                {
                    NoteFailure(prediction.FirstFault);
                }
            }
            catch (PredictionException failure)
            {
                End(feed);
                NoteFailure(failure);
            }
        }

        private void ShowUnpredicted(StateFeed feed)
        {
            if (feed.Tick >= 0)
            {
                _latest.Overwrite(feed.Rules).CopyFrom(feed.Newest);
            }
        }

        private void NoteFailure(PredictionException failure)
        {
            PredictionFailure = failure;
            _warnings.Enqueue(failure);
        }
    }
}
